<author lang="es">
	<documents>
		<document><![CDATA[Vaya partidazo del Atleti, tío]]></document>
		<document><![CDATA[¿Os venís a tomar unas cañas por Madrid?]]></document>
		<document><![CDATA[El árbitro no ha visto ni una, menuda liga]]></document>
		<document><![CDATA[Otra vez el Cercanías con retraso, estoy harto]]></document>
		<document><![CDATA[Vale, mañana cojo el coche y os recojo]]></document>
	</documents>
</author>
