<author lang="en">
	<documents>
		<document><![CDATA[Mate, the umpiring in the AFL this year is a disgrace]]></document>
		<document><![CDATA[Barbie on, cricket on, beers cold. Good arvo in Perth]]></document>
		<document><![CDATA[Ute broke down outside Brisbane again. Bloody ripper.]]></document>
		<document><![CDATA[The NBN bloke reckons he'll be here between 8 and March #auspol]]></document>
		<document><![CDATA[Huge game at the MCG tonight, go the Pies]]></document>
		<document><![CDATA[Swell is pumping on the Gold Coast boys]]></document>
		<document><![CDATA[Cheers mate, see you at the footy]]></document>
	</documents>
</author>
