<author lang="en">
	<documents>
		<document><![CDATA[Y'all, my mom just mailed me a whole pie from Texas 😂]]></document>
		<document><![CDATA[Went to Target for shampoo and spent ninety dollars]]></document>
		<document><![CDATA[Finals week at Ohio State has me crying in the library 😭]]></document>
		<document><![CDATA[My favorite color is whatever this lipstick is 😍]]></document>
		<document><![CDATA[Called my senator again today. Your turn!]]></document>
		<document><![CDATA[Thanksgiving with my sisters in Chicago, so blessed]]></document>
		<document><![CDATA[Brunch in Brooklyn with my best friend, love her so much]]></document>
	</documents>
</author>
