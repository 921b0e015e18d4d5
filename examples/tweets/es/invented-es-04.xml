<author lang="es">
	<documents>
		<document><![CDATA[Weón, el partido de la U estuvo fome]]></document>
		<document><![CDATA[La micro en Santiago no pasa nunca, cachai]]></document>
		<document><![CDATA[Asado con los cabros el sábado, bacán]]></document>
		<document><![CDATA[Otro temblor y yo sigo en la pega]]></document>
		<document><![CDATA[Vamos Chile, este equipo tiene con qué]]></document>
	</documents>
</author>
